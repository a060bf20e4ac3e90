"""The bundled kernels: one package for each library, one module in it for each op."""
