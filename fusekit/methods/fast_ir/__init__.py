from fusekit.spec import MethodSpec, Model, Param, Task, training_settings

FIRST_ARCHITECTURE = {
    "least_slope": 0.0,
    "least_gain": 0.0,
    "leeway": 4.0,
    "shoulder": 0.25,
    "skip_reach": 1,
}
"""Weights of format 1 record none. With this one, today's network is the one that they fit."""

SPEC = MethodSpec(
    name="fast-ir",
    summary="A tone curve joins heat and light, and a small network picks the detail. Video rate.",
    tasks=(Task.IR_VISIBLE,),
    code="fusekit.methods.fast_ir.fuse:fuse",
    params=(
        Param(
            "heat",
            0.5,
            "The infrared's share: 0 is the visible picture alone, and 1 the infrared alone.",
            low=0,
            high=1,
        ),
    ),
    model=Model(
        name="fast-ir",
        network="fusekit.methods.fast_ir.network:BandMixer",
        default_weights="fast-ir",
        shipped_weights=("fast-ir",),
        recipe="fusekit.methods.fast_ir.recipe:BandMixerRecipe",
        settings=(
            *training_settings(steps=2500, batch_size=8, learning_rate=8e-3),
            Param("erasure", 4.0, "The weight of erased structure, where Qabf's is 1.", low=0),
            Param("burning", 4.0, "The weight of burnt pixels.", low=0),
            Param("veiling", 4.0, "The weight of a darkened or paled tone.", low=0),
            Param("camouflage", 0.6, "The weight of making warm things stand out.", low=0),
            Param("meddling", 1.2, "The weight of keeping to the tone in dim infrared.", low=0),
            Param("similarity", 1.5, "The weight of SSIM.", low=0),
            Param("fidelity", 0.5, "The weight of VIF.", low=0),
            Param("halo", 9.0, "The weight of the penalty on halos.", low=0),
            Param("noise", 1.0, "The weight of the penalty on amplified night noise.", low=0),
            Param("chequering", 1.5, "The weight of the penalty on a pattern in gains.", low=0),
            Param("grain", 3.0, "The weight of the penalty on thermal noise in skies.", low=0),
            Param("contrast", 0.35, "The weight of entropy and spread.", low=0),
            Param("brightness", 4.0, "The weight of keeping hot and bright things bright.", low=0),
            Param("balance", 0.2, "The weight of SCD, which holds on to both sources.", low=0),
            Param("sharpness", 0.0, "The weight of spatial frequency.", low=0),
            Param("information", 0.0, "The weight of mutual information.", low=0),
            Param("clipping", 0.0, "The weight of a tone near white or black.", low=0),
            Param("hardship", 0.5, "The share of scenes with glare, haze and such.", low=0, high=1),
            Param("least_slope", 0.18, "The tone's least slope along a source.", low=0, high=0.4),
            Param("least_gain", 0.55, "The least gain of a lone source's detail.", low=0, high=1),
            Param("leeway", 0.0, "How far the tone may pass black and white.", low=0),
            Param("shoulder", 0.1, "The span below white that is rolled off.", low=0.01, high=0.5),
            Param("skip_reach", 0, "The radius of the skip connection's filters.", low=0, high=1),
        ),
        gpu_from_megapixels=500,
    ),
    best_for=(Task.IR_VISIBLE,),
    any_type=True,
    hides_seam=True,
)
