"""Put weights in the layout of the CPU's kernels once. Otherwise every product does it again."""

from collections.abc import Callable

import torch

from midas.llm.embedded.tuning import return_freed_memory

Product = Callable[[torch.Tensor, torch.Tensor | None], Callable[[torch.Tensor], torch.Tensor]]
"""Makes a linear layer's function of its weight and its bias."""


def packed_product(dtype: torch.dtype) -> Product | None:
    """The product of 16-bit weights with inputs of this type, if the CPU has one."""
    if dtype == torch.bfloat16:
        return _in_bfloat16
    return _in_float32 if "fbgemm" in torch.backends.quantized.supported_engines else None


def pack_linear_layers(model: torch.nn.Module, product: Product) -> None:
    for layer in model.modules():
        if type(layer) is torch.nn.Linear and layer.weight.element_size() == 2:
            layer.forward = product(layer.weight, layer.bias)
            layer.weight = torch.nn.Parameter(layer.weight.new_empty(0), requires_grad=False)
            return_freed_memory()


def _in_bfloat16(
    weight: torch.Tensor, bias: torch.Tensor | None
) -> Callable[[torch.Tensor], torch.Tensor]:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, 64)
    product = torch.ops.mkldnn._linear_pointwise.default
    return lambda inputs: product(inputs, packed, bias, "none", [], "")


def _in_float32(
    weight: torch.Tensor, bias: torch.Tensor | None
) -> Callable[[torch.Tensor], torch.Tensor]:
    """The weights stay in 16 bits, which halves their memory and the time to read them."""
    kernels = torch.ops.quantized
    packed = kernels.linear_prepack_fp16(weight.float(), None if bias is None else bias.float())
    return lambda inputs: kernels.linear_dynamic_fp16.default(inputs, packed)
