// A suite of your own: allennlp probe runs/cnn --suite configs/suites/example.jsonnet -o probes/own
// The built-in suites can be imported: (import 'semeval.json') + { ... }
{
  // Closed intervals; null leaves an end open. Values outside them get no label.
  SentLen: { bins: [[1, 12], [13, 24], [25, null]] },
  // Without options, bins or classes are derived from the train split.
  ArgDist: {},
  // A registered task under a name of your own, with listed classes.
  VerbAfterHead: { task: 'PosHeadR', classes: ['VBD', 'VBZ', 'VBN'] },
  Passive: { classes: 'all' },
  // A field of your own data. It is skipped if the corpus has no such field.
  Genre: { field: 'genre' },
}
