"""The bundled components. Each subpackage is a plugin, registered as a third party's would be."""
