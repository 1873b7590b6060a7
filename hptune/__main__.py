from hptune.cli.app import main

main()
