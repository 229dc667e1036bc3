from sidecar.cli.app import main

main()
