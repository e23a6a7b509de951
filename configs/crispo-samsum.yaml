# CriSPO on chat summaries.
# Data: SAMSum, by Gliwa et al., from Hugging Face: its validation and test sets, as
# data/samsum-val.json and data/samsum-test.json.
data:
  path: ../data/samsum-val.json
  test: ../data/samsum-test.json
  input: dialogue
  reference: summary
splits: {holdout: 0, train: 50, dev: 50, test: 500}
strategy: crispo
objective: rouge1
prompt: Summarise this text.
answer_tag: summary
