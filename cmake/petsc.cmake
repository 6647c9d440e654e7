# For the tests, benchmarks and examples of petsc.hpp: the target spardial-petsc, if PETSc is there.
find_package(PkgConfig QUIET)
find_package(MPI QUIET COMPONENTS C)
if(PkgConfig_FOUND)
  pkg_check_modules(PETSC QUIET IMPORTED_TARGET PETSc>=3.18)
endif()
if(NOT PETSC_FOUND OR NOT MPI_C_FOUND OR NOT MPIEXEC_EXECUTABLE)
  return()
endif()

add_library(spardial-petsc INTERFACE)
target_link_libraries(spardial-petsc INTERFACE spardial::spardial PkgConfig::PETSC MPI::MPI_C)
target_compile_definitions(spardial-petsc INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

# Open MPI must be told that a container's root may run it, here alone, and on few cores.
set(SPARDIAL_LOCAL_MPI OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_plm=isolated OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
    OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_rmaps_base_oversubscribe=1)

# add_mpi_test(NAME RANKS TARGET arguments...)
function(add_mpi_test name ranks target)
  add_run(${name} ${SPARDIAL_LOCAL_MPI} SPARDIAL_THREADS=1 OMPI_MCA_hwloc_base_binding_policy=none
          OMPI_MCA_mpi_yield_when_idle=1 SECONDS 300
          COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:${target}> ${ARGN})
  # Beside another test, a rank that yields would wait out a time slice at every message.
  set_tests_properties(${name} PROPERTIES RUN_SERIAL TRUE)
endfunction()
