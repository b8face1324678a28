// undici has types only for its main module, which exports this class as it is.
declare module "undici/lib/dispatcher/client.js" {
  export { Client as default } from "undici";
}
