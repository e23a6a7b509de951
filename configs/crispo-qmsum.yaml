# CriSPO on questions about meetings. It stands in for MeetingBank, and its scores do not compare
# with the paper's. The inputs are long, so give a model with a large context.
# Data: QMSum, by Zhong et al. (GitHub: Yale-LILY/QMSum), as data/qmsum.jsonl: a record for each
# query, with `meeting`, `query`, `transcript` and `answer`.
data:
  path: ../data/qmsum.jsonl
  input: "{transcript}\n\n{query}"
  reference: answer
  group: meeting
splits: {holdout: 0, train: 50, dev: 50, test: 100}
strategy: crispo
objective: rouge1
prompt: Summarise this text.
answer_tag: summary
