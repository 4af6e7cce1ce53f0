from fusekit.spec import FREEZE_NORMS, MethodSpec, Model, Param, Task, training_settings

WINDOW = 4
"""The side of an attention window. The network takes pictures whose sides are multiples of it."""
POOLED_CHANNELS = 128
"""The channels that the eight coordinate attentions pool, in all."""

ABLATIONS = ("none", "uniform-input", "separate-input", "no-rab", "no-cma", "no-trb")

SPEC = MethodSpec(
    name="itfuse",
    summary="An interactive transformer, trained to stay close to both sources.",
    tasks=(Task.IR_VISIBLE,),
    code="fusekit.methods.itfuse.fuse:fuse",
    citation="Tang, He and Liu, ITFuse: An interactive transformer for infrared and visible image "
    "fusion, Pattern Recognition 156 (2024), doi:10.1016/j.patcog.2024.110822",
    model=Model(
        name="itfuse",
        network="fusekit.methods.itfuse.network:ITFuse",
        default_weights="itfuse",
        shipped_weights=("itfuse",),
        recipe="fusekit.methods.itfuse.recipe:ITFuseRecipe",
        settings=(
            *training_settings(steps=18_346, batch_size=64, learning_rate=3e-4),
            Param("ablation", "none", "One of the paper's architecture ablations.", ABLATIONS),
            Param("loss", "both", "One loss alone is an ablation.", ("both", "pixel", "structure")),
            Param("crop", 120, "Train on a random square of this side from each patch.", low=16),
            Param("augment", False, "Turn, invert and swap the patches at random."),
            FREEZE_NORMS,
        ),
    ),
)
