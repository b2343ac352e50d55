"""`allennlp probe` and `allennlp study`. AllenNLP imports every module here, on every command."""
