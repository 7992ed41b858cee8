"""A vLLM plugin that stands in for the model's forward pass, since vLLM's package needs a GPU for that.

All the rest is vLLM's own: the API, the tokenizer, the scheduler, the prefix cache and the metrics.
vLLM finds the plugin through the dist-info folder beside this one, once their parent is on PYTHONPATH.
"""


def platform():
    # Only a name: vLLM asks for it before its own modules can be imported.
    return "forward_pass.device.NoDevice"
