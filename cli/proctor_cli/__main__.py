from proctor_cli.main import main

main()
