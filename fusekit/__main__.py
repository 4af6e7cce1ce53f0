from fusekit.cli import main

main(prog_name="fusekit")
