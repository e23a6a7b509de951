# CriSPO on describing facts. BLEU is the mean over sentences, not corpus BLEU.
# Data: WebNLG, by Gardent et al. (GitHub: fuzihaofzh/webnlg-dataset), as data/webnlg.jsonl: a
# record for each entry, with `triples` as text and `texts` as a list.
data:
  path: ../data/webnlg.jsonl
  input: triples
  reference: texts
splits: {holdout: 0, train: 50, dev: 50, test: 500}
strategy: crispo
objective: bleu
prompt: Describe these facts.
answer_tag: text
