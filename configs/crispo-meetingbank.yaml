# CriSPO on city council meetings. The inputs are long, so give a model with a large context.
# Data: your own copy of MeetingBank, by Hu et al., from Hugging Face, as data/meetingbank.jsonl
# with `transcript` and `summary`.
data:
  path: ../data/meetingbank.jsonl
  input: transcript
  reference: summary
splits: {holdout: 0, train: 50, dev: 50, test: 500}
strategy: crispo
objective: rouge1
prompt: Summarise this text.
answer_tag: summary
