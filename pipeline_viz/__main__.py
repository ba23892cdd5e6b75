from pipeline_viz.cli import main

main()
