declare module "pgpass" {
  export default function pgpass(connection: object, found: (password: string | undefined) => void): void;
}
