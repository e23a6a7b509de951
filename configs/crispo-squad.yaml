# CriSPO on reading comprehension.
# Data: SQuAD, by Rajpurkar et al., or its subset in XQuAD (GitHub: google-deepmind/xquad), as
# data/squad.jsonl: a record for each question, with `context`, `question` and `answers`.
data:
  path: ../data/squad.jsonl
  input: question
  context: context
  reference: answers
  group: context
splits: {holdout: 0, train: 50, dev: 50, test: 500}
strategy: crispo
objective: f1
prompt: Answer the question from the context.
answer_tag: answer
