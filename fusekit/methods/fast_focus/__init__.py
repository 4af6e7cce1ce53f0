from fusekit.ops.decision import decision_params
from fusekit.spec import MethodSpec, Model, Param, Task, training_settings

MODEL = Model(
    name="fast-focus",
    network="fusekit.methods.fast_focus.network:Scorer",
    default_weights="fast-focus",
    shipped_weights=("fast-focus",),
    recipe="fusekit.methods.fast_focus.recipe:ScorerRecipe",
    settings=(
        *training_settings(steps=26_000, batch_size=6, learning_rate=4e-3),
        Param("frames", 5, "Frames of a stack that are ranked together.", low=2),
        Param("scenes", 4, "Stacks to render from each photograph.", low=1),
        Param("harsh", 0.45, "The share of those with dark grounds and glints.", (), 0, 1),
    ),
    gpu_from_megapixels=300,
)

SPEC = MethodSpec(
    name="fast-focus",
    summary="A small network scores each frame's sharpness, so that stacks of any depth stream.",
    tasks=(Task.MULTI_FOCUS,),
    code="fusekit.methods.fast_focus.fuse:fuse",
    max_sources=None,
    params=decision_params(min_region=0.01, radius=2, epsilon=0.01),
    model=MODEL,
    best_for=(Task.MULTI_FOCUS,),
    any_type=True,
)
