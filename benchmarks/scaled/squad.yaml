# Question answering, scaled to the embedded model on 2 cores.
# ../../configs/crispo-squad.yaml says where to get the data.
data:
  path: ../../data/squad.jsonl
  input: question
  context: context
  reference: answers
  group: context
objective: f1
metrics: [exact_match]
splits: {holdout: 16, train: 8, dev: 8, test: 30, spare: 200}
budget: {calls: 240}
race: {critics: 1, patience: 1}
