from fusekit.spec import MethodSpec, Model, Param, Task, training_settings

SPEC = MethodSpec(
    name="fast-ir",
    summary="A tone curve joins heat and light, and a small network picks the detail. Video rate.",
    tasks=(Task.IR_VISIBLE,),
    code="fusekit.methods.fast_ir.fuse:fuse",
    model=Model(
        name="fast-ir",
        network="fusekit.methods.fast_ir.network:BandMixer",
        default_weights="fast-ir",
        shipped_weights=("fast-ir",),
        recipe="fusekit.methods.fast_ir.recipe:BandMixerRecipe",
        settings=(
            *training_settings(steps=8000, batch_size=8, learning_rate=8e-3),
            Param("fidelity", 0.3, "The weight of VIF, where that of Qabf is 1.", low=0),
            Param("sharpness", 0.2, "The weight of spatial frequency.", low=0),
            Param("halo", 8.0, "The weight of the penalty on halos.", low=0),
            Param("grain", 7.0, "The weight of the penalty on thermal noise in skies.", low=0),
            Param("information", 0.2, "The weight of mutual information.", low=0),
            Param("balance", 1.4, "The weight of SCD, which holds on to both sources.", low=0),
            Param("contrast", 1.05, "The weight of entropy and spread.", low=0),
            Param("brightness", 18.0, "The weight of keeping hot and bright things bright.", low=0),
            Param("clipping", 2.0, "The weight of the penalty on burnt or black areas.", low=0),
        ),
        gpu_from_megapixels=500,
    ),
    best_for=(Task.IR_VISIBLE,),
)
