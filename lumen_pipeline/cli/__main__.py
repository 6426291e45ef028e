from lumen_pipeline.cli import main

main()
