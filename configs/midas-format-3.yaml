# MIDAS, format 3: a free-text summary in the ticket's own language.
# Data: your own data/ticket-summaries.csv, of 280 rows or more, with the columns body, answer and
# summary. The paper's authors wrote these references themselves.
data:
  path: ../data/ticket-summaries.csv
  input: "{body}\n\n{answer}"
  reference: summary
splits: {holdout: 200, train: 40, dev: 10, test: 30}
strategy: midas
prompt: Summarise the ticket in our usual format.
objective: auto  # the paper's judge, if it passes its check
# metrics: [bertscore]  # the paper reports it too; needs the `local` extra
