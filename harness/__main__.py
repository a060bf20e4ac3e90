from kernelgauge.cli import main

main()
