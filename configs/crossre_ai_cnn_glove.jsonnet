local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpus('crossre_ai', recipe='general'),
  embedding=relex.embeddings.glove(),
  encoder=relex.encoders.cnn(),
)
