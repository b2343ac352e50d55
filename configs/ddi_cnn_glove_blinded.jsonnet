// The general recipe with blinding, and with the changes that were best on DDI's dev split.
local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpus('ddi', recipe='general'),
  embedding=relex.embeddings.glove(),
  encoder=relex.encoders.cnn(widths=[3, 5, 7]),
  blinding='entities',
  settings={ optimizer+: { lr: 1e-3 }, embedding_dropout: 0.3, tune_words: true, epochs: 10 },
)
