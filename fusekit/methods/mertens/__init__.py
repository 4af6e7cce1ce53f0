from fusekit.spec import MethodSpec, Param, Task

SPEC = MethodSpec(
    name="mertens",
    summary="Blends an exposure bracket of any length by contrast, saturation and exposure.",
    tasks=(Task.EXPOSURE,),
    code="fusekit.methods.mertens.fuse:fuse",
    citation="Mertens, Kautz and Van Reeth, Exposure fusion, Pacific Graphics, 2007",
    max_sources=None,
    params=(
        Param("contrast", 1.0, "How much local contrast counts; 0 ignores it.", low=0, high=10),
        Param("saturation", 1.0, "How much vivid colour counts; 0 ignores it.", low=0, high=10),
        Param("exposure", 1.0, "How much nearness to mid-grey counts.", low=0, high=10),
        Param("deghost", True, "Show whatever moved as the reference frame has it."),
        Param("recover", True, "Bring back highlights and shadows that the blend would clip."),
    ),
    best_for=(Task.EXPOSURE,),
    any_type=True,
)
