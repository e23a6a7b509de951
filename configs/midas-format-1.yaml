# MIDAS, format 1: a ticket's metadata on one line.
# Data: Tobias Bück's Multilingual Customer Support Tickets (Kaggle:
# tobiasbueck/multilingual-customer-support-tickets), saved as data/tickets.csv.
data:
  path: ../data/tickets.csv
  input: "{body}\n\n{answer}"
  reference: "Type: {type}, Queue: {queue}, Priority: {priority}, Language: {language}"
splits: {holdout: 200, train: 40, dev: 10, test: 30}
strategy: midas
prompt: Summarise the ticket in our usual format.
objective: auto  # the paper's judge, if it passes its check
# metrics: [bertscore]  # the paper reports it too; needs the `local` extra
