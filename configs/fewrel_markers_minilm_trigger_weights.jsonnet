// It needs --include-package examples.trigger_weights.
(import 'fewrel_markers_minilm.jsonnet') + { data_loader+: { type: 'trigger_weights' } }
