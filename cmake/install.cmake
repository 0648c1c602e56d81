# What `cmake --install` puts under a prefix, and what `cpack` adds to that for a .deb.
include(GNUInstallDirs)

set(generated ${PROJECT_BINARY_DIR}/generated)
add_custom_command(TARGET decant POST_BUILD VERBATIM
  COMMAND decant manual > ${generated}/decant.1
  COMMAND decant completion bash > ${generated}/decant.bash
  COMMAND decant completion zsh > ${generated}/_decant
  COMMAND decant completion fish > ${generated}/decant.fish)

install(TARGETS decant libdecant)
install(FILES ${generated}/decant.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${generated}/decant.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME decant)
install(FILES ${generated}/_decant DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES ${generated}/decant.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs samples DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN __pycache__ EXCLUDE)
# It is compiled in, so its licence goes along.
install(FILES /usr/share/doc/libjs-dygraphs/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright.dygraphs OPTIONAL)

install(FILES packaging/decant.service DESTINATION /lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)
install(FILES packaging/decant.yaml DESTINATION /etc/decant COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Decant project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "daemon that cleans live sensor streams")
set(CPACK_PACKAGE_DESCRIPTION "It gives every value an error bar and a completeness figure, and tunes\nits queries to the quality that you ask for.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "passwd, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA packaging/debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
