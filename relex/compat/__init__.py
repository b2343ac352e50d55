"""AllenNLP 2.10 on today's torch and transformers, mended module by module as it is imported."""
