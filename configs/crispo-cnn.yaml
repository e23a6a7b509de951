# CriSPO on news highlights.
# Data: CNN/DailyMail, by Hermann et al., from Hugging Face, as data/cnn.csv with
# `article` and `highlights`.
data:
  path: ../data/cnn.csv
  input: article
  reference: highlights
splits: {holdout: 0, train: 100, dev: 100, test: 500}
strategy: crispo
objective: rouge1
prompt: Summarise this text.
answer_tag: summary
