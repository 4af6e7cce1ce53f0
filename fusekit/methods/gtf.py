"""Gradient transfer fusion."""

from collections.abc import Sequence

from fusekit.arrays import Image
from fusekit.ops.total_variation import smooth_l1
from fusekit.runtime.context import Context
from fusekit.spec import MethodSpec, Param, Task

SPEC = MethodSpec(
    name="gtf",
    summary="The infrared frame's brightness with the visible frame's gradients.",
    tasks=(Task.IR_VISIBLE,),
    code="fusekit.methods.gtf:fuse",
    citation="Ma, Chen, Li and Huang, Infrared and visible image fusion via gradient transfer "
    "and total variation minimization, Information Fusion 31, 2016",
    params=(
        Param("strength", 4.0, "The paper's λ: the weight of the gradients.", low=0, high=1000),
        Param("iterations", 60, "The solver's steps at each scale.", low=1, high=100_000),
    ),
)


def fuse(sources: Sequence[Image], context: Context, *, strength: float, iterations: int) -> Image:
    """Minimise ‖x − infrared‖₁ + strength × ‖∇x − ∇visible‖₁, by solving for x − visible."""
    infrared, visible = sources
    fused: Image = visible + smooth_l1(infrared - visible, strength, iterations)
    return fused
