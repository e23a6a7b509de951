# CriSPO on the next turn of a conversation.
# Data: DailyDialog, by Li et al. (GitHub: HoeYeungHo/DailyDialog), as data/dailydialog.jsonl: a
# record for each conversation, with its last turn as `reply` and the rest as `dialogue`.
data:
  path: ../data/dailydialog.jsonl
  input: dialogue
  reference: reply
splits: {holdout: 0, train: 50, dev: 50, test: 500}
strategy: crispo
objective: rougeL
prompt: Write the next turn of this conversation.
answer_tag: reply
