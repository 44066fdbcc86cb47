"""Make the text encoder trainable: through PEFT's LoRA, or whole."""

from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import nn

from itmsc.config import LORA_SCALE
from itmsc.model.system import System


def add_lora(system: System) -> None:
    """Freeze the encoder and add an adapter, kept in float32, to each of its linear layers."""
    rank, model = system.config.lora_rank, system.text_encoder.get_submodule("model")
    linear = [name for name, module in model.named_modules() if isinstance(module, nn.Linear)]
    config = LoraConfig(r=rank, lora_alpha=LORA_SCALE * rank, target_modules=linear)
    inject_adapter_in_model(config, model)
    for module in model.modules():
        if isinstance(module, LoraLayer):
            module.lora_A.float()
            module.lora_B.float()
            module.cast_input_dtype_enabled = False  # autocast does it, without a round trip
