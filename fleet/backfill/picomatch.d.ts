declare module "picomatch" {
  export default function picomatch(globs: readonly string[], options?: { dot?: boolean }): (path: string) => boolean;
}
