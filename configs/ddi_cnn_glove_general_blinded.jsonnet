local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpus('ddi', recipe='general'),
  embedding=relex.embeddings.glove(),
  encoder=relex.encoders.cnn(),
  blinding='entities',
)
