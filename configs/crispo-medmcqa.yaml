# CriSPO on medical multiple choice, with reasoning before the answer.
# Data: MedMCQA, by Pal et al. (GitHub: Teddy-XiongGZ/MIRAGE), as data/medmcqa.json. Its `exp`
# column gives the answer away, and is not read.
data:
  path: ../data/medmcqa.json
  input: question
  choices: [opa, opb, opc, opd]
  reference: cop
splits: {holdout: 0, train: 100, dev: 100, test: 500}
strategy: crispo
objective: accuracy
prompt: Reason about the question, then give the letter of the right option.
answer_tag: answer
