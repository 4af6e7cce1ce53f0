from fusekit.ops.decision import decision_params
from fusekit.runtime.siamese import MODEL
from fusekit.spec import MethodSpec, Task

SPEC = MethodSpec(
    name="cnn",
    summary="A Siamese network finds the sharper source, patch by patch.",
    tasks=(Task.MULTI_FOCUS,),
    code="fusekit.methods.cnn.fuse:fuse",
    citation="Liu, Chen, Peng and Wang, Multi-focus image fusion with a deep convolutional neural "
    "network, Information Fusion 36 (2017), doi:10.1016/j.inffus.2016.12.001",
    max_sources=None,
    params=decision_params(min_region=0.001, radius=8, epsilon=0.1),
    model=MODEL,
)
