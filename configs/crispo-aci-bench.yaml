# CriSPO on clinical notes.
# Data: ACI-Bench, by Yim et al. (GitHub: wyim/aci-bench): its training, validation and first test
# set, under the three names below.
data:
  train: ../data/aci-train.csv
  dev: ../data/aci-valid.csv
  test: ../data/aci-test.csv
  input: dialogue
  reference: note
splits: {holdout: 0, train: 67, dev: 20, test: 40}
strategy: crispo
objective: rouge1
prompt: Summarise this text.
answer_tag: summary
