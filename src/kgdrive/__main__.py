from kgdrive.cli import main

main()
