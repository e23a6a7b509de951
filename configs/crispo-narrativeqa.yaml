# CriSPO on questions about stories, from their summaries.
# Data: NarrativeQA, by Kočiský et al., from Hugging Face, as data/narrativeqa.jsonl: a
# record for each question, with `story`, `context` (the summary), `question` and `answers`.
data:
  path: ../data/narrativeqa.jsonl
  input: question
  context: context
  reference: answers
  group: story
splits: {holdout: 0, train: 100, dev: 100, test: 150}  # fits 400 rows; the paper tests on 500
strategy: crispo
objective: rougeL
prompt: Answer the question from the context.
answer_tag: answer
