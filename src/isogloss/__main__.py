from isogloss.cli.app import main

main()
