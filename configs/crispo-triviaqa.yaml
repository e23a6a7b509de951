# CriSPO on open questions with retrieved passages. A fifth of the rows are TriviaQA's, so the
# scores do not compare with the paper's.
# Data: RetrievalQA, by Zhang et al. (GitHub: hyintell/RetrievalQA), as data/retrievalqa.jsonl.
data:
  path: ../data/retrievalqa.jsonl
  input: question
  context: context
  passages: 20
  reference: ground_truth
splits: {holdout: 0, train: 70, dev: 70, test: 100}  # fits 250 rows; the paper has 200, 200, 500
strategy: crispo
objective: exact_match
prompt: Answer the question from the context.
answer_tag: answer
