# CriSPO on Natural Questions, with retrieved passages.
# Data: Natural Questions, by Kwiatkowski et al., as prepared by Liu et al. (GitHub:
# nelson-liu/lost-in-the-middle), as data/nq.jsonl with `question`, `ctxs` and `answers`.
data:
  path: ../data/nq.jsonl
  input: question
  context: ctxs
  passages: 20
  reference: answers
splits: {holdout: 0, train: 200, dev: 200, test: 400}  # fits 800 rows; the paper tests on 500
strategy: crispo
objective: exact_match
prompt: Answer the question from the context.
answer_tag: answer
