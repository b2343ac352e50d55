"""What does a model's vector say about a sentence? This package's own API needs no AllenNLP."""

from probing.probes import ProbeResult, probe
from probing.sources import VectorSource, register_source
from probing.tasks import label, register_task

__all__ = ["ProbeResult", "VectorSource", "label", "probe", "register_source", "register_task"]
