# MIDAS on earnings calls. The inputs are long, so give a model with a large context.
# Data: ECTSum, by Mukherjee et al. (GitHub: rajdeep345/ECTSum), as data/ectsum.jsonl: a record for
# each call, with `transcript` and `summary`.
data:
  path: ../data/ectsum.jsonl
  input: transcript
  reference: summary
splits: {holdout: 160, train: 40, dev: 10, test: 30}  # fits 240 rows; the paper holds out 200 tickets
strategy: midas
prompt: Summarise the earnings call in our usual format.
objective: auto  # the paper's judge, if it passes its check
# metrics: [bertscore]  # the paper reports it too; needs the `local` extra
