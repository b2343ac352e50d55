// The quickstart: a small CNN on the generated sample corpus.
local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpora.sample,
  embedding=relex.embeddings.learned(width=50),
  encoder=relex.encoders.cnn(filters=32),
  settings={ epochs: 8, offset_dim: 16, embedding_dropout: 0.1 },
)
