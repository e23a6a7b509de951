# Ticket subjects for `midas compare`, scaled to the embedded model on 2 cores.
# ../../configs/midas-format-2.yaml says where to get the data.
data:
  path: ../../data/tickets.csv
  input: "{body}\n\n{answer}"
  reference: "Subject: {subject}"
prompt: Summarise the ticket.
objective: rouge1
splits: {holdout: 8, train: 8, dev: 6, test: 24, spare: 200}
budget: {calls: 200}
race: {critics: 1, patience: 1}
midas: {iterations: 2, candidates: 1, cases: 2}
crispo: {iterations: 2, candidates: 1, cases: 2, task_examples: 1}
opro: {iterations: 2, candidates: 1, task_examples: 1}
zera: {iterations: 2, rows: 3}
