# MIDAS, format 5: a ticket's first three tags.
# Data: Tobias Bück's Multilingual Customer Support Tickets (Kaggle:
# tobiasbueck/multilingual-customer-support-tickets), saved as data/tickets.csv.
data:
  path: ../data/tickets.csv
  input: "{body}\n\n{answer}"
  reference: "tag_1: {tag_1}, tag_2: {tag_2}, tag_3: {tag_3}"
splits: {holdout: 200, train: 40, dev: 10, test: 30}
strategy: midas
prompt: Summarise the ticket in our usual format.
objective: auto  # the paper's judge, if it passes its check
# metrics: [bertscore]  # the paper reports it too; needs the `local` extra
