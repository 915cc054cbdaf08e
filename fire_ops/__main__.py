from fire_ops.cli import main

main(prog_name="fire-ops")
