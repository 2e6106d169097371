export default {
  build: {
    outDir: "../src/hypograph/explorer/static",
    emptyOutDir: true,
    license: { fileName: "LICENSES.md" },
    lib: {
      entry: "src/main.ts",
      name: "hypograph",
      formats: ["iife"],
      fileName: () => "explorer.js",
      cssFileName: "explorer",
    },
  },
};
